# A session, and then docs/reliability.md.
apfsba example --calls 120 > calls.jsonl
apfsba ingest calls.jsonl
apfsba learn --policy mp --dialogues 200 --eval-dialogues 100
apfsba promote 4
apfsba backup
apfsba backup copy.db
apfsba verify --db copy.db
apfsba backup restored.db --db copy.db
apfsba tag launch --version 1
apfsba rollback launch
apfsba tag launch --delete
apfsba prune --keep 20
apfsba prune --keep 20 --yes
apfsba dialogues
apfsba dialogues --state set-aside --last 100
apfsba dialogues --requeue
apfsba promote learned
apfsba forget synthetic-0-7 --policy mp --eval-dialogues 100
apfsba forget --import 2 --eval-dialogues 100
apfsba prune --yes
apfsba rebuild --task bus --eval-dialogues 100
apfsba verify
