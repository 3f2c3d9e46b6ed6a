# The commands of docs/commands.md and docs/serving.md that leave the versions of a database as they are.
apfsba status
apfsba versions
apfsba verify
apfsba report
apfsba report --version learned
apfsba dialogues
apfsba evaluate --policy mp --policy tcp:depth=2,beta=0.5 --users test --dialogues 100
apfsba example --calls 20 --seed 3 --habits changed > changed.jsonl
apfsba score changed.jsonl
apfsba explain "system: welcome, request(departure)" "user: inform(departure=Elm Square), request(wifi)"
apfsba explain --policy mp --version 1
apfsba diff 1 3 --policy mp --dialogues 100
apfsba simulate --policy rs --users train --failures --dialogues 5
apfsba graph --edges 5 --model user
apfsba export --version 1
apfsba sweep --policy ap --depths 2 --betas 0:1:1 --dialogues 100 --jobs 1
apfsba prune --keep 1
