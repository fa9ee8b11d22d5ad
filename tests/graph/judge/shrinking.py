"""Makes a failing query, and its world, as small as they can be while they still fail."""

from dataclasses import MISSING, fields, replace

from tests.graph.judge.expressions import Invalid, Part


def _smaller(part):
    """Every tree that is one change simpler, the boldest first."""
    yield from part.simpler()
    values = [(field, getattr(part, field.name)) for field in fields(part)]
    for field, value in values:
        if field.default is not MISSING and value != field.default:
            yield replace(part, **{field.name: field.default})
        for place in reversed(range(len(value))) if isinstance(value, tuple) else ():
            if isinstance(value[place], Part):
                yield replace(part, **{field.name: value[:place] + value[place + 1 :]})
    for field, value in values:
        if isinstance(value, Part):
            yield from (replace(part, **{field.name: each}) for each in _smaller(value))
        for place, child in enumerate(value) if isinstance(value, tuple) else ():
            for each in _smaller(child) if isinstance(child, Part) else ():
                yield replace(part, **{field.name: (*value[:place], each, *value[place + 1 :])})


def _is_valid(query):
    try:
        query.check({})
    except Invalid:
        return False
    return True


def shrink_query(query, fails, attempts=300):
    tried = {str(query)}
    while True:
        for candidate in filter(_is_valid, _smaller(query)):
            if len(tried) > attempts:
                return query
            if str(candidate) not in tried:
                tried.add(str(candidate))
                if fails(candidate):
                    query = candidate
                    break
        else:
            return query


def shrink_world(world, fails, attempts=40):
    """Leaves out ever shorter stretches of writes. The definitions of relations stay."""
    writes = [write for stage in world.stages for write in stage if write.action != "define"]

    def only(kept):
        stages = (tuple(w for w in stage if w.action == "define" or w in kept) for stage in world.stages)
        return replace(world, stages=tuple(stages))

    size = len(writes) // 2
    while size and attempts:
        end = len(writes)
        while end > 0 and attempts:
            start, attempts = max(end - size, 0), attempts - 1
            if fails(only(kept := writes[:start] + writes[end:])):
                writes = kept
            end = start
        size = min(size // 2, len(writes))
    return only(writes)
