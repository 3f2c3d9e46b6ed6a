curl -s localhost:8000/v1/next -H 'Content-Type: application/json' -d '{"turns": [
  {"speaker": "system", "acts": ["welcome", "request(departure)"]},
  {"speaker": "user", "acts": ["inform(departure=Elm Square)"]}]}'
curl -s localhost:8000/v1/dialogues -H 'Content-Type: application/json' -d '{"id": "call-1", "version": 1, "turns": [
  {"speaker": "system", "acts": ["welcome", "request(departure)"]},
  {"speaker": "user", "acts": ["bye"]}]}'
