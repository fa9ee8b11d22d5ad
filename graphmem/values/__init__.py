"""Times, names, records, errors, limits and the rules of time. Nothing here reads or writes anything."""
