# README.md, docs/results.md and docs/unseen-callers.md, on a few synthetic calls.
apfsba example --calls 60 > calls.jsonl
apfsba init calls.jsonl --task bus --eval-dialogues 100
apfsba learn --sessions 2 --dialogues 200 --eval-dialogues 100
apfsba report
apfsba chat
apfsba rollback 1
apfsba reproduce calls.jsonl --task bus --seed 0 --policy ap --depths 2 --betas 1 --dialogues 100 --learn 100 --jobs 1
apfsba init calls.jsonl --task bus --split train=100 --policy mp --eval-dialogues 100 --db all.db
apfsba score calls.jsonl --db all.db
