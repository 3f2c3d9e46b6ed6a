SELECT said.acts, heard.acts AS after, attributes.names, counts.real
FROM counts
JOIN states ON states.id = counts.state
JOIN symbols AS said ON said.id = counts.symbol
JOIN symbols AS heard ON heard.id = states.user
JOIN attributes ON attributes.id = states.attributes
WHERE counts.version = 1 AND counts.model = 0 AND states.turn = 0
ORDER BY counts.real DESC LIMIT 10;
