PRAGMA application_id = 1095779906;
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0002');
CREATE TABLE assignments (
	dialogue INTEGER NOT NULL, 
	trial INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	share FLOAT NOT NULL, 
	tried BOOLEAN NOT NULL, 
	position INTEGER, 
	CONSTRAINT pk_assignments PRIMARY KEY (dialogue), 
	CONSTRAINT fk_assignments_dialogue FOREIGN KEY(dialogue) REFERENCES dialogues (id) ON DELETE CASCADE, 
	CONSTRAINT fk_assignments_trial FOREIGN KEY(trial) REFERENCES trials (id)
);
CREATE TABLE attributes (
	id INTEGER NOT NULL, 
	names JSON NOT NULL, 
	CONSTRAINT pk_attributes PRIMARY KEY (id), 
	CONSTRAINT uq_attributes_names UNIQUE (names)
);
INSERT INTO "attributes" VALUES(1,'[]');
INSERT INTO "attributes" VALUES(2,'["heard"]');
INSERT INTO "attributes" VALUES(3,'["heard", "told"]');
CREATE TABLE contexts (
	dialogue INTEGER NOT NULL, 
	content BLOB NOT NULL, 
	CONSTRAINT pk_contexts PRIMARY KEY (dialogue), 
	CONSTRAINT fk_contexts_dialogue FOREIGN KEY(dialogue) REFERENCES dialogues (id) ON DELETE CASCADE
);
INSERT INTO "contexts" VALUES(6,X'789C8B8EAEAED5C92BCDC90113B13AD1D54AC9F979699929A979C9A94A56067AA6B53AD14A25A939394AB13A067A962015C81A6201F1EF1678');
CREATE TABLE counts (
	version INTEGER NOT NULL, 
	model INTEGER NOT NULL, 
	state INTEGER NOT NULL, 
	symbol INTEGER NOT NULL, 
	real INTEGER NOT NULL, 
	simulated INTEGER NOT NULL, 
	CONSTRAINT pk_counts PRIMARY KEY (version, model, state, symbol), 
	CONSTRAINT fk_counts_state FOREIGN KEY(state) REFERENCES states (id), 
	CONSTRAINT fk_counts_symbol FOREIGN KEY(symbol) REFERENCES symbols (id), 
	CONSTRAINT fk_counts_version FOREIGN KEY(version) REFERENCES versions (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;
INSERT INTO "counts" VALUES(1,0,2199025352708,3,2,0);
INSERT INTO "counts" VALUES(1,0,2199029547013,4,1,0);
INSERT INTO "counts" VALUES(1,0,2199029547013,7,1,0);
INSERT INTO "counts" VALUES(1,0,4398052802568,5,1,0);
INSERT INTO "counts" VALUES(1,0,4398052802574,5,1,0);
INSERT INTO "counts" VALUES(1,0,6597080252425,6,1,0);
INSERT INTO "counts" VALUES(1,0,6597080252428,0,2,0);
INSERT INTO "counts" VALUES(1,0,6597080252431,6,1,0);
INSERT INTO "counts" VALUES(1,1,2199025352708,3,2,0);
INSERT INTO "counts" VALUES(1,1,2199029547013,4,1,0);
INSERT INTO "counts" VALUES(1,1,2199029547013,7,1,0);
INSERT INTO "counts" VALUES(1,1,4398052802568,5,1,0);
INSERT INTO "counts" VALUES(1,1,4398052802574,5,1,0);
INSERT INTO "counts" VALUES(1,1,6597080252425,6,1,0);
INSERT INTO "counts" VALUES(1,1,6597080252428,0,2,0);
INSERT INTO "counts" VALUES(1,1,6597080252431,6,1,0);
INSERT INTO "counts" VALUES(2,0,2199025352708,3,3,99);
INSERT INTO "counts" VALUES(2,0,2199029547013,4,1,28);
INSERT INTO "counts" VALUES(2,0,2199029547013,7,1,21);
INSERT INTO "counts" VALUES(2,0,2199029547013,10,0,17);
INSERT INTO "counts" VALUES(2,0,2199029547013,12,1,33);
INSERT INTO "counts" VALUES(2,0,4398052802568,5,1,28);
INSERT INTO "counts" VALUES(2,0,4398052802574,5,1,21);
INSERT INTO "counts" VALUES(2,0,4398052802580,5,0,17);
INSERT INTO "counts" VALUES(2,0,4398052802584,5,1,33);
INSERT INTO "counts" VALUES(2,0,6597080252425,6,1,28);
INSERT INTO "counts" VALUES(2,0,6597080252428,0,3,99);
INSERT INTO "counts" VALUES(2,0,6597080252431,6,1,21);
INSERT INTO "counts" VALUES(2,0,6597080252437,6,0,17);
INSERT INTO "counts" VALUES(2,0,6597080252441,6,1,33);
INSERT INTO "counts" VALUES(2,1,2199025352708,3,4,0);
INSERT INTO "counts" VALUES(2,1,2199029547013,4,1,0);
INSERT INTO "counts" VALUES(2,1,2199029547013,7,1,0);
INSERT INTO "counts" VALUES(2,1,2199029547013,10,1,0);
INSERT INTO "counts" VALUES(2,1,2199029547013,12,1,0);
INSERT INTO "counts" VALUES(2,1,4398052802568,5,1,0);
INSERT INTO "counts" VALUES(2,1,4398052802574,5,1,0);
INSERT INTO "counts" VALUES(2,1,4398052802580,11,1,0);
INSERT INTO "counts" VALUES(2,1,4398052802584,5,1,0);
INSERT INTO "counts" VALUES(2,1,4398069579788,0,1,0);
INSERT INTO "counts" VALUES(2,1,4398069579797,6,1,0);
INSERT INTO "counts" VALUES(2,1,6597080252425,6,1,0);
INSERT INTO "counts" VALUES(2,1,6597080252428,0,3,0);
INSERT INTO "counts" VALUES(2,1,6597080252431,6,1,0);
INSERT INTO "counts" VALUES(2,1,6597080252441,6,1,0);
INSERT INTO "counts" VALUES(2,2,2199025352708,3,0,1);
INSERT INTO "counts" VALUES(3,0,2199025352708,3,2,0);
INSERT INTO "counts" VALUES(3,0,2199029547013,4,1,0);
INSERT INTO "counts" VALUES(3,0,2199029547013,12,1,0);
INSERT INTO "counts" VALUES(3,0,4398052802568,5,1,0);
INSERT INTO "counts" VALUES(3,0,4398052802584,5,1,0);
INSERT INTO "counts" VALUES(3,0,6597080252425,6,1,0);
INSERT INTO "counts" VALUES(3,0,6597080252428,0,2,0);
INSERT INTO "counts" VALUES(3,0,6597080252441,6,1,0);
INSERT INTO "counts" VALUES(3,1,2199025352708,3,3,0);
INSERT INTO "counts" VALUES(3,1,2199029547013,4,1,0);
INSERT INTO "counts" VALUES(3,1,2199029547013,10,1,0);
INSERT INTO "counts" VALUES(3,1,2199029547013,12,1,0);
INSERT INTO "counts" VALUES(3,1,4398052802568,5,1,0);
INSERT INTO "counts" VALUES(3,1,4398052802580,11,1,0);
INSERT INTO "counts" VALUES(3,1,4398052802584,5,1,0);
INSERT INTO "counts" VALUES(3,1,4398069579788,0,1,0);
INSERT INTO "counts" VALUES(3,1,4398069579797,6,1,0);
INSERT INTO "counts" VALUES(3,1,6597080252425,6,1,0);
INSERT INTO "counts" VALUES(3,1,6597080252428,0,2,0);
INSERT INTO "counts" VALUES(3,1,6597080252441,6,1,0);
CREATE TABLE dialogues (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	import_id INTEGER, 
	kept JSON NOT NULL, 
	role TEXT NOT NULL, 
	group_digest TEXT, 
	success BOOLEAN, 
	served_by INTEGER, 
	completed BOOLEAN, 
	length INTEGER NOT NULL, 
	time TEXT, 
	waiting BOOLEAN NOT NULL, 
	symbols JSON NOT NULL, moment INTEGER DEFAULT '0' NOT NULL, policy TEXT, keyed BOOLEAN DEFAULT '0' NOT NULL, logged BOOLEAN, growth INTEGER DEFAULT '0' NOT NULL, run INTEGER, place INTEGER, mark TEXT, former TEXT, fingerprint TEXT, legacy BOOLEAN DEFAULT '0' NOT NULL, 
	CONSTRAINT fk_dialogues_import_id FOREIGN KEY(import_id) REFERENCES imports (id), 
	CONSTRAINT uq_dialogues_name UNIQUE (name)
);
INSERT INTO "dialogues" VALUES(1,'a','f11dd6fe9719626e6140b1502ad450d8',1,'["time"]','train',NULL,NULL,NULL,NULL,4,NULL,0,'[3,4,5,6]',1799095939,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "dialogues" VALUES(3,'v','ef8cfdade8a177c8b867086f564341aa',1,'["time"]','validation',NULL,NULL,NULL,NULL,4,NULL,0,'[3,8,5,6]',1799095939,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "dialogues" VALUES(4,'t','5186c4cacadfb34eebd5e370200016a1',1,'["time"]','test',NULL,NULL,NULL,NULL,4,NULL,0,'[3,9,5,6]',1799095939,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "dialogues" VALUES(5,'c','ddf7e81268a3ee20a86cef581d436054',2,'["time"]','train',NULL,NULL,NULL,NULL,4,NULL,0,'[3,10,11,6]',1799095939,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,0);
INSERT INTO "dialogues" VALUES(6,'d','dbb2458866d817c0ce10c473a07ac032',2,'["time"]','train','9e0d3e16870181ea1e1c484c',NULL,1,1,4,NULL,0,'[3,12,5,6]',1799095939,NULL,0,NULL,0,NULL,NULL,NULL,NULL,'a4ef16e0',0);
INSERT INTO "dialogues" VALUES(7,'e','3dc02440fc1eaeafd2a405aff25a2d6f',NULL,'["time"]','train',NULL,NULL,NULL,NULL,4,NULL,1,'[3,13,5,6]',1799095939,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,0);
CREATE TABLE fits (
	id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	content JSON NOT NULL, 
	CONSTRAINT pk_fits PRIMARY KEY (id), 
	CONSTRAINT uq_fits_digest UNIQUE (digest)
);
INSERT INTO "fits" VALUES(1,'c6515b976e2423307c415755078d2978','{"gates":[[[-0.211,0.768,-1.232],[0.219,0.805,-1.195],[1.478,1.0,-1.0],[3.001,1.0,-1.0],[3.501,1.0,-1.0],[4.002,1.0,-1.0],[4.002,1.0,-1.0],[5.007,1.0,-1.0]],[[-0.017,0.988,-1.012],[0.5,1.0,-1.0],[1.0,1.0,-1.0],[3.003,1.0,-1.0],[3.505,1.0,-1.0],[4.008,1.0,-1.0],[4.0,1.0,-1.0],[5.0,1.0,-1.0]]],"parameters":{"mp":{}}}');
INSERT INTO "fits" VALUES(2,'dbed01e12c8bee0ca532f54cb7bc0233','{"gates":[[[-0.184,0.596,-1.252],[0.294,0.603,-1.265],[1.136,1.249,-0.622],[3.245,1.269,-1.0],[3.501,1.001,-1.0],[4.002,1.002,-1.0],[4.002,1.002,-1.0],[5.005,1.005,-1.0]],[[0.191,1.342,-0.735],[0.248,0.723,-1.277],[1.001,1.001,-1.0],[3.011,1.008,-1.0],[3.518,1.013,-1.0],[4.03,1.021,-1.0],[4.0,1.0,-1.0],[5.0,1.0,-1.0]]],"parameters":{"mp":{}}}');
INSERT INTO "fits" VALUES(3,'b432ca1729b5fc37cbf09758da263ccb','{"gates":[[[-0.169,0.697,-1.23],[0.3,0.688,-1.246],[1.099,1.19,-0.671],[3.26,1.18,-1.0],[3.501,1.001,-1.0],[4.002,1.001,-1.0],[4.002,1.001,-1.0],[5.006,1.003,-1.0]],[[0.273,1.378,-0.7],[0.16,0.764,-1.236],[1.002,1.0,-1.0],[3.012,1.0,-1.0],[3.52,1.0,-1.0],[4.034,1.0,-1.0],[4.0,1.0,-1.0],[5.0,1.0,-1.0]]],"parameters":{"mp":{}}}');
CREATE TABLE imports (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	created TEXT NOT NULL, 
	source TEXT NOT NULL
);
INSERT INTO "imports" VALUES(1,'2027-01-04T20:52:19+00:00','first.jsonl');
INSERT INTO "imports" VALUES(2,'2027-01-04T20:52:19+00:00','second.jsonl');
CREATE TABLE moves (
	id INTEGER NOT NULL, 
	created TEXT NOT NULL, 
	pointer TEXT NOT NULL, 
	source INTEGER, 
	target INTEGER NOT NULL, 
	reason TEXT NOT NULL, 
	CONSTRAINT pk_moves PRIMARY KEY (id)
);
INSERT INTO "moves" VALUES(1,'2027-01-04T20:52:19+00:00','head',NULL,1,'init');
INSERT INTO "moves" VALUES(2,'2027-01-04T20:52:19+00:00','active',NULL,1,'init');
INSERT INTO "moves" VALUES(3,'2027-01-04T20:52:19+00:00','head',1,2,'session');
INSERT INTO "moves" VALUES(4,'2027-01-04T20:52:19+00:00','active',1,2,'simulated TC +0.0 points against version 1, at worst +0.0');
INSERT INTO "moves" VALUES(5,'2027-01-04T20:52:19+00:00','head',2,3,'forget');
INSERT INTO "moves" VALUES(6,'2027-01-04T20:52:19+00:00','active',2,3,'forget');
CREATE TABLE pointers (
	id INTEGER NOT NULL, 
	head INTEGER NOT NULL, 
	active INTEGER NOT NULL, 
	pinned BOOLEAN NOT NULL, 
	generation INTEGER NOT NULL, 
	stale INTEGER NOT NULL, 
	losses INTEGER NOT NULL, manual BOOLEAN DEFAULT '0' NOT NULL, explore FLOAT DEFAULT '0.15' NOT NULL, changes INTEGER DEFAULT '0' NOT NULL, 
	CONSTRAINT pk_pointers PRIMARY KEY (id), 
	CONSTRAINT fk_pointers_active FOREIGN KEY(active) REFERENCES versions (id), 
	CONSTRAINT fk_pointers_head FOREIGN KEY(head) REFERENCES versions (id)
);
INSERT INTO "pointers" VALUES(1,3,3,0,3,0,0,0,0.15,0);
CREATE TABLE "results" (
	id INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	purpose TEXT NOT NULL, 
	policy TEXT NOT NULL, 
	users TEXT NOT NULL, 
	user_set TEXT NOT NULL, 
	seed INTEGER NOT NULL, 
	dialogues INTEGER NOT NULL, 
	calls INTEGER NOT NULL, 
	tc FLOAT NOT NULL, 
	tc_interval JSON NOT NULL, 
	adl FLOAT NOT NULL, 
	adl_interval JSON NOT NULL, 
	failures JSON NOT NULL, 
	evidence TEXT DEFAULT 'simulated' NOT NULL, 
	CONSTRAINT pk_results PRIMARY KEY (id), 
	CONSTRAINT fk_results_version FOREIGN KEY(version) REFERENCES versions (id) ON DELETE CASCADE, 
	CONSTRAINT uq_results_version UNIQUE (version, purpose, policy, users, user_set, seed, dialogues)
);
INSERT INTO "results" VALUES(1,1,'version','mp','train','c41a7828708daee6',0,100,2,1.0,'[0.963005192523998, 1.0]',4.0,'[4.0, 4.0]','{"ended_by": {}, "unmet": {}}','simulated');
INSERT INTO "results" VALUES(2,1,'version','mp','validation','4638a5c644ff23d3',0,100,1,1.0,'[0.20654329147389294, 1.0]',4.0,'[4.0, 4.0]','{"ended_by": {}, "unmet": {}}','simulated');
INSERT INTO "results" VALUES(3,1,'version','mp','test','f61169f5e23d3cfc',0,100,1,1.0,'[0.20654329147389294, 1.0]',4.0,'[4.0, 4.0]','{"ended_by": {}, "unmet": {}}','simulated');
INSERT INTO "results" VALUES(4,2,'version','mp','train','2964497da94a6148',0,100,4,0.97,'[0.915479219195973, 0.9897456617765852]',3.94,'[3.8731298093318105, 4.006870190668189]','{"ended_by": {"system": 0.03}, "unmet": {"told": 0.03}}','simulated');
INSERT INTO "results" VALUES(5,2,'version','mp','validation','4638a5c644ff23d3',0,100,1,1.0,'[0.20654329147389294, 1.0]',4.0,'[4.0, 4.0]','{"ended_by": {}, "unmet": {}}','simulated');
INSERT INTO "results" VALUES(6,2,'version','mp','test','f61169f5e23d3cfc',0,100,1,1.0,'[0.20654329147389294, 1.0]',4.0,'[4.0, 4.0]','{"ended_by": {}, "unmet": {}}','simulated');
INSERT INTO "results" VALUES(7,1,'comparison','mp','validation','4638a5c644ff23d3',0,100,1,1.0,'[0.20654329147389294, 1.0]',4.0,'[4.0, 4.0]','{"ended_by": {}, "unmet": {}}','simulated');
INSERT INTO "results" VALUES(8,3,'version','mp','train','cdc5c04cf4768377',0,100,3,0.97,'[0.915479219195973, 0.9897456617765852]',3.94,'[3.8731298093318105, 4.006870190668189]','{"ended_by": {"system": 0.03}, "unmet": {"told": 0.03}}','simulated');
INSERT INTO "results" VALUES(9,3,'version','mp','validation','4638a5c644ff23d3',0,100,1,1.0,'[0.20654329147389294, 1.0]',4.0,'[4.0, 4.0]','{"ended_by": {}, "unmet": {}}','simulated');
INSERT INTO "results" VALUES(10,3,'version','mp','test','f61169f5e23d3cfc',0,100,1,1.0,'[0.20654329147389294, 1.0]',4.0,'[4.0, 4.0]','{"ended_by": {}, "unmet": {}}','simulated');
CREATE TABLE sessions (
	id INTEGER NOT NULL, 
	started TEXT NOT NULL, 
	finished TEXT, 
	outcome TEXT NOT NULL, 
	version INTEGER, 
	message TEXT NOT NULL, 
	CONSTRAINT pk_sessions PRIMARY KEY (id)
);
INSERT INTO "sessions" VALUES(1,'2027-01-04T20:52:19+00:00','2027-01-04T20:52:19+00:00','stored',2,'version 2: took 2 real dialogues, merged 99 of 100 simulated, serves mp; promoted (simulated TC +0.0 points against version 1, at worst +0.0)');
CREATE TABLE sightings (
	id INTEGER NOT NULL, 
	digest INTEGER NOT NULL, 
	posts INTEGER NOT NULL, 
	moment INTEGER NOT NULL, 
	admitted BOOLEAN NOT NULL, 
	CONSTRAINT pk_sightings PRIMARY KEY (id), 
	CONSTRAINT uq_sightings_digest UNIQUE (digest)
);
CREATE TABLE states (
	id INTEGER NOT NULL, 
	turn INTEGER NOT NULL, 
	system INTEGER NOT NULL, 
	user INTEGER NOT NULL, 
	attributes INTEGER NOT NULL, 
	CONSTRAINT pk_states PRIMARY KEY (id), 
	CONSTRAINT ck_states_packed CHECK (id = ((attributes << 20 | system) << 20 | user) << 1 | turn), 
	CONSTRAINT fk_states_attributes FOREIGN KEY(attributes) REFERENCES attributes (id), 
	CONSTRAINT fk_states_system FOREIGN KEY(system) REFERENCES symbols (id), 
	CONSTRAINT fk_states_user FOREIGN KEY(user) REFERENCES symbols (id)
);
INSERT INTO "states" VALUES(2199025352708,0,1,2,1);
INSERT INTO "states" VALUES(2199029547013,1,3,2,1);
INSERT INTO "states" VALUES(4398052802568,0,3,4,2);
INSERT INTO "states" VALUES(4398052802574,0,3,7,2);
INSERT INTO "states" VALUES(4398052802580,0,3,10,2);
INSERT INTO "states" VALUES(4398052802584,0,3,12,2);
INSERT INTO "states" VALUES(4398069579788,0,11,6,2);
INSERT INTO "states" VALUES(4398069579797,1,11,10,2);
INSERT INTO "states" VALUES(6597080252425,1,5,4,3);
INSERT INTO "states" VALUES(6597080252428,0,5,6,3);
INSERT INTO "states" VALUES(6597080252431,1,5,7,3);
INSERT INTO "states" VALUES(6597080252437,1,5,10,3);
INSERT INTO "states" VALUES(6597080252441,1,5,12,3);
CREATE TABLE symbols (
	id INTEGER NOT NULL, 
	speaker INTEGER, 
	acts JSON, 
	spelling JSON, 
	CONSTRAINT pk_symbols PRIMARY KEY (id), 
	CONSTRAINT uq_symbols_speaker UNIQUE (speaker, acts)
);
INSERT INTO "symbols" VALUES(0,NULL,NULL,NULL);
INSERT INTO "symbols" VALUES(1,0,'[]','[]');
INSERT INTO "symbols" VALUES(2,1,'[]','[]');
INSERT INTO "symbols" VALUES(3,0,'["request(place)"]','["request(place)"]');
INSERT INTO "symbols" VALUES(4,1,'["inform(place)", "inform(time=noon)", "says_a"]','["inform(place)", "inform(time=noon)", "says_a"]');
INSERT INTO "symbols" VALUES(5,0,'["tell"]','["tell"]');
INSERT INTO "symbols" VALUES(6,1,'["bye"]','["bye"]');
INSERT INTO "symbols" VALUES(7,1,'["inform(place)", "inform(time=noon)", "says_b"]','["inform(place)", "inform(time=noon)", "says_b"]');
INSERT INTO "symbols" VALUES(8,1,'["inform(place)", "inform(time=noon)", "says_v"]','["inform(place)", "inform(time=noon)", "says_v"]');
INSERT INTO "symbols" VALUES(9,1,'["inform(place)", "inform(time=noon)", "says_t"]','["inform(place)", "inform(time=noon)", "says_t"]');
INSERT INTO "symbols" VALUES(10,1,'["inform(place)", "inform(time=noon)", "says_c"]','["inform(place)", "inform(time=noon)", "says_c"]');
INSERT INTO "symbols" VALUES(11,0,'["give_up"]','["give_up"]');
INSERT INTO "symbols" VALUES(12,1,'["inform(place)", "inform(time=noon)", "says_d"]','["inform(place)", "inform(time=noon)", "says_d"]');
INSERT INTO "symbols" VALUES(13,1,'["inform(place)", "inform(time=noon)", "says_e"]','["inform(place)", "inform(time=noon)", "says_e"]');
CREATE TABLE tags (
	name TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	CONSTRAINT pk_tags PRIMARY KEY (name), 
	CONSTRAINT fk_tags_version FOREIGN KEY(version) REFERENCES versions (id)
);
INSERT INTO "tags" VALUES('learned',2);
CREATE TABLE takes (
	version INTEGER NOT NULL, 
	dialogue INTEGER NOT NULL, 
	merged BOOLEAN NOT NULL, 
	CONSTRAINT pk_takes PRIMARY KEY (version, dialogue), 
	CONSTRAINT fk_takes_dialogue FOREIGN KEY(dialogue) REFERENCES dialogues (id) ON DELETE CASCADE, 
	CONSTRAINT fk_takes_version FOREIGN KEY(version) REFERENCES versions (id) ON DELETE CASCADE
)
 WITHOUT ROWID

;
INSERT INTO "takes" VALUES(1,1,1);
INSERT INTO "takes" VALUES(1,3,0);
INSERT INTO "takes" VALUES(1,4,0);
INSERT INTO "takes" VALUES(2,5,0);
INSERT INTO "takes" VALUES(2,6,1);
INSERT INTO "takes" VALUES(3,1,1);
INSERT INTO "takes" VALUES(3,3,0);
INSERT INTO "takes" VALUES(3,4,0);
INSERT INTO "takes" VALUES(3,5,0);
INSERT INTO "takes" VALUES(3,6,1);
CREATE TABLE tallies (
	trial INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	share FLOAT NOT NULL, 
	tried BOOLEAN NOT NULL, 
	with_key BOOLEAN NOT NULL, 
	dialogues INTEGER NOT NULL, 
	successes INTEGER NOT NULL, 
	turns INTEGER NOT NULL, 
	squared_turns INTEGER NOT NULL, 
	successful_turns INTEGER NOT NULL, 
	CONSTRAINT pk_tallies PRIMARY KEY (trial, version, share, tried, with_key), 
	CONSTRAINT fk_tallies_trial FOREIGN KEY(trial) REFERENCES trials (id)
);
CREATE TABLE tasks (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	source TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	CONSTRAINT pk_tasks PRIMARY KEY (id)
);
INSERT INTO "tasks" VALUES(1,'tiny','keep_values = ["time"]
name = "tiny"
max_turns = 20

[success]
any = [["told"]]

[[rule]]
user = ["inform(place)"]
set = ["heard"]

[[rule]]
system = ["tell"]
if = ["heard"]
set = ["told"]
','ec91c6018be2c0405695c4a1122faf19');
CREATE TABLE test_failures (
	version INTEGER NOT NULL, 
	test INTEGER NOT NULL, 
	CONSTRAINT pk_test_failures PRIMARY KEY (version, test), 
	CONSTRAINT fk_test_failures_version FOREIGN KEY(version) REFERENCES versions (id) ON DELETE CASCADE, 
	CONSTRAINT fk_test_failures_test FOREIGN KEY(test) REFERENCES tests (id) ON DELETE CASCADE
);
CREATE TABLE tests (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	created TEXT NOT NULL, 
	name TEXT NOT NULL, 
	content TEXT NOT NULL, 
	first INTEGER NOT NULL
);
CREATE TABLE trials (
	id INTEGER NOT NULL, 
	created TEXT NOT NULL, 
	ended TEXT, 
	control INTEGER NOT NULL, 
	version INTEGER NOT NULL, 
	share FLOAT NOT NULL, 
	grows BOOLEAN NOT NULL, 
	by_hand BOOLEAN NOT NULL, 
	turn_cost FLOAT NOT NULL, 
	outcome TEXT NOT NULL, 
	last_dialogue INTEGER, 
	CONSTRAINT pk_trials PRIMARY KEY (id)
);
CREATE TABLE versions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	parent INTEGER, 
	root INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	created TEXT NOT NULL, 
	task INTEGER NOT NULL, 
	settings JSON NOT NULL, 
	policy TEXT NOT NULL, 
	fit INTEGER NOT NULL, 
	backlog INTEGER NOT NULL, 
	checksum TEXT NOT NULL, 
	seal TEXT NOT NULL, 
	states INTEGER NOT NULL, 
	edges INTEGER NOT NULL, 
	simulated INTEGER NOT NULL, 
	making JSON NOT NULL, 
	users JSON NOT NULL, 
	CONSTRAINT fk_versions_fit FOREIGN KEY(fit) REFERENCES fits (id), 
	CONSTRAINT fk_versions_parent FOREIGN KEY(parent) REFERENCES versions (id), 
	CONSTRAINT fk_versions_task FOREIGN KEY(task) REFERENCES tasks (id)
);
INSERT INTO "versions" VALUES(1,NULL,1,'init','2027-01-04T20:52:19+00:00',1,'{"paper": false, "split": {"train": 70.0, "validation": 15.0, "test": 15.0}, "seed": 0, "attribute_weight": 1, "cap": 4, "settled": 3, "stories": 0, "margin": 0.3}','mp',1,0,'cf609f1e9c96d701299289eb1639545b','4463da66cdeaee81a92637c89e1e4dca',7,8,0,'{"split_given": false, "policies": ["mp"], "evaluation": 100, "cross_validated": false, "following": null, "taken": 4, "rule": {"dialogues": 4, "passed": 4, "labelled": 0, "false_passes": 0, "false_failures": 0, "useless": ["the success rule is met by a manager that says ''tell'' for ever, with 100% of users", "the success rule is met by a manager that opens as usual, then says ''tell'' for ever, with 100% of users"]}}','{"train": {"set": "c41a7828708daee6", "calls": 2, "completed": 2, "turns": 8}, "validation": {"set": "4638a5c644ff23d3", "calls": 1, "completed": 1, "turns": 4}, "test": {"set": "f61169f5e23d3cfc", "calls": 1, "completed": 1, "turns": 4}}');
INSERT INTO "versions" VALUES(2,1,1,'session','2027-01-04T20:52:19+00:00',1,'{"paper": false, "split": {"train": 70.0, "validation": 15.0, "test": 15.0}, "seed": 0, "attribute_weight": 1, "cap": 4, "settled": 3, "stories": 0, "margin": 0.3}','mp',2,0,'071c1b8981d97fdae40be1b6a46d9a0c','c642a2aaa6742b0688d58f9a3fc885f5',11,14,100,'{"seed": 0, "batch": null, "simulated": 100, "merged": 99, "promoted": true, "reason": "simulated TC +0.0 points against version 1, at worst +0.0", "policies": ["mp"], "evaluation": 100, "cross_validated": false, "following": null, "taken": 2, "rule": {"dialogues": 6, "passed": 5, "labelled": 0, "false_passes": 0, "false_failures": 0, "useless": ["the success rule is met by a manager that says ''tell'' for ever, with 100% of users", "the success rule is met by a manager that opens as usual, then says ''tell'' for ever, with 100% of users"]}, "simulated_at": 4}','{"train": {"set": "2964497da94a6148", "calls": 4, "completed": 3, "turns": 16}, "validation": {"set": "4638a5c644ff23d3", "calls": 1, "completed": 1, "turns": 4}, "test": {"set": "f61169f5e23d3cfc", "calls": 1, "completed": 1, "turns": 4}}');
INSERT INTO "versions" VALUES(3,2,3,'forget','2027-01-04T20:52:19+00:00',1,'{"paper": false, "split": {"train": 70.0, "validation": 15.0, "test": 15.0}, "seed": 0, "attribute_weight": 1, "cap": 4, "settled": 3, "stories": 0, "margin": 0.3}','mp',3,0,'b69feba32bf7171b7abf63efe5606027','d93b3159dcf7fddd07bd008bb72a3f9a',7,8,0,'{"policies": ["mp"], "evaluation": 100, "cross_validated": false, "following": null, "taken": 5, "rule": {"dialogues": 5, "passed": 4, "labelled": 0, "false_passes": 0, "false_failures": 0, "useless": ["the success rule is met by a manager that says ''tell'' for ever, with 100% of users", "the success rule is met by a manager that opens as usual, then says ''tell'' for ever, with 100% of users"]}}','{"train": {"set": "cdc5c04cf4768377", "calls": 3, "completed": 2, "turns": 12}, "validation": {"set": "4638a5c644ff23d3", "calls": 1, "completed": 1, "turns": 4}, "test": {"set": "f61169f5e23d3cfc", "calls": 1, "completed": 1, "turns": 4}}');
CREATE INDEX ix_sessions_outcome ON sessions (outcome);
CREATE INDEX ix_dialogues_group_digest ON dialogues (group_digest);
CREATE INDEX ix_dialogues_import_id ON dialogues (import_id);
CREATE INDEX ix_dialogues_role ON dialogues (role);
CREATE INDEX ix_dialogues_waiting ON dialogues (waiting) WHERE waiting = 1;
CREATE INDEX ix_versions_parent ON versions (parent);
CREATE INDEX ix_takes_dialogue ON takes (dialogue);
CREATE INDEX ix_dialogues_keyed ON dialogues (moment) WHERE keyed = 1;
CREATE INDEX ix_dialogues_policy ON dialogues (policy, served_by, moment, id, success, completed, length);
CREATE INDEX ix_assignments_trial ON assignments (trial, position);
CREATE INDEX ix_dialogues_run ON dialogues (run, place) WHERE run IS NOT NULL;
CREATE INDEX ix_dialogues_former ON dialogues (former) WHERE former IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('imports',2);
INSERT INTO "sqlite_sequence" VALUES('dialogues',7);
INSERT INTO "sqlite_sequence" VALUES('versions',3);
COMMIT;
