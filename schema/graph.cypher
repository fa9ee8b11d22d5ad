// The graph of one namespace. Timestamps are UTC. An open end or an unknown start is NULL.
// These are the tables that a query sees. graphmem/graph/layout.py says how the engine holds them, with their past.

CREATE NODE TABLE Entity (
    id STRING PRIMARY KEY, name STRING, type STRING, number DOUBLE, key STRING, trajectory STRING
);
CREATE NODE TABLE Observation (
    id STRING PRIMARY KEY, kind STRING, text STRING, speaker STRING, status STRING,
    observed_at TIMESTAMP, recorded_at TIMESTAMP, retracted_at TIMESTAMP
);
CREATE NODE TABLE Trajectory (
    id STRING PRIMARY KEY, task STRING, outcome STRING, reward DOUBLE, domain STRING, importance DOUBLE
);
CREATE NODE TABLE Action (
    id STRING PRIMARY KEY, trajectory STRING, step INT64, tool STRING, input STRING, agent STRING,
    started_at TIMESTAMP, strategy STRING,
    model STRING, tokens_in INT64, tokens_out INT64, cost DOUBLE, duration DOUBLE, placed_at TIMESTAMP
);
CREATE NODE TABLE Lesson (
    id STRING PRIMARY KEY, kind STRING, name STRING, text STRING, domain STRING, conditions STRING, actions STRING,
    uses INT64, success_rate DOUBLE, confidence DOUBLE, trajectory STRING, recorded_at TIMESTAMP
);

// Both tables of facts also have a column for each property of the namespace's edges, such as f.amount.
CREATE REL TABLE FACT (
    FROM Entity TO Entity, id STRING, relation STRING,
    valid_from TIMESTAMP, valid_to TIMESTAMP, recorded_from TIMESTAMP, recorded_to TIMESTAMP,
    source STRING, confidence DOUBLE, is_event BOOL
);
CREATE REL TABLE FORMER_FACT (
    FROM Entity TO Entity, id STRING, relation STRING,
    valid_from TIMESTAMP, valid_to TIMESTAMP, recorded_from TIMESTAMP, recorded_to TIMESTAMP,
    source STRING, confidence DOUBLE, is_event BOOL
);
CREATE REL TABLE SUPPORTS (FROM Observation TO Entity, fact STRING, claim STRING, source STRING, confidence DOUBLE);
CREATE REL TABLE HAS_STEP (FROM Trajectory TO Action);
CREATE REL TABLE NEXT (FROM Action TO Action);
CREATE REL TABLE CAUSED (FROM Action TO Observation);
CREATE REL TABLE INFORMED (FROM Observation TO Action, via STRING, rule STRING);
CREATE REL TABLE LEARNED_FROM (FROM Lesson TO Action);
CREATE REL TABLE SUBSUMES (FROM Lesson TO Lesson);
CREATE REL TABLE BUILDS_ON (FROM Lesson TO Lesson);
