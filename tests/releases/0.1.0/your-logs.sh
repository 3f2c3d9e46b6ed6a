# docs/your-logs.md with short simulations and a quick policy, and the samples of docs/formats.md.
python export.py > calls.csv
apfsba convert calls.csv --id-column call --speaker-column who > calls.jsonl
apfsba task draft calls.jsonl > task.toml
apfsba task check calls.jsonl --task task.toml
apfsba init calls.jsonl --task task.toml --policy mp --eval-dialogues 100
apfsba learn --dialogues 200 --eval-dialogues 100
apfsba report
apfsba report --version 2
apfsba simulate --failures
apfsba rebuild --task task.toml --eval-dialogues 100
apfsba ingest calls.jsonl
apfsba rollback 1
apfsba task check tickets.jsonl --task tickets.toml
apfsba convert tickets.csv > converted.jsonl
