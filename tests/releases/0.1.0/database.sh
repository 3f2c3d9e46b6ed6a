# How release 0.1.0 wrote database.xz. The calls are synthetic.
apfsba example --calls 120 > calls.jsonl
apfsba init calls.jsonl --task bus --eval-dialogues 200
apfsba example --calls 20 --seed 1 > second.jsonl
apfsba ingest second.jsonl
apfsba learn --sessions 2 --dialogues 200 --eval-dialogues 200
apfsba sweep --policy ap --depths 2 --betas 1 --dialogues 100 --jobs 1
apfsba tag learned --version 2
apfsba example --calls 5 --seed 2 > waiting.jsonl
apfsba ingest waiting.jsonl
