// The observations that state a fact, oldest first.
// $fact (text): the fact's id
// $subject (entity, optional): the fact's subject, which saves a scan
// Graph: all time
MATCH (s:Entity)<-[u:SUPPORTS]-(e:Observation)
WHERE u.fact = $fact
  AND s.id = $subject
RETURN DISTINCT e.id AS id, e.kind AS kind, e.speaker AS speaker, e.text AS text,
       e.observed_at AS observed_at, e.recorded_at AS recorded_at
ORDER BY observed_at, recorded_at
