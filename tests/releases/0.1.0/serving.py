from apfsba.api import Service

service = Service("apfsba.db")
conversation = service.start()
print(conversation.reply().acts)
reply = conversation.reply(["inform(departure=Elm Square)"])
print(reply.acts, reply.slots)
conversation.submit(success=False)
