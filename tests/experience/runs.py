"""Two kinds of job, each with its own way of going about it."""

REFUND = ("find_customer", "get_order", "refund_order")
RESTART = ("list_hosts", "drain_host", "restart_host")


def refund(mem, number, outcome="success", *, id=None, **about):
    order, customer = f"ORD-{7100 + number}", f"CUS-{4400 + number}"
    with mem.record(f"Refund the damaged kettle of buyer {number}", id=id or f"refund-{number}", **about) as run:
        run.step("find_customer", {"email": f"b{number}@example.com"}, {"customer_id": customer, "orders": [order]})
        run.step("get_order", {"order_id": order}, {"order_id": order, "status": "paid", "card": f"CARD-9{number}01"})
        run.step("refund_order", {"order_id": order, "card": f"CARD-9{number}01"}, "done")
        run.finish(outcome)
    return run.id


def restart(mem, number, outcome="success", **about):
    host = f"web-{3300 + number}"
    with mem.record(f"Restart the frozen server in rack {number}", id=f"restart-{number}", **about) as run:
        run.step("list_hosts", {"rack": number}, {"hosts": [host]})
        run.step("drain_host", {"host": host}, "done")
        run.step("restart_host", {"host": host}, "done")
        run.finish(outcome)
    return run.id


def both(mem, count=4):
    for number in range(count):
        refund(mem, number)
        restart(mem, number)
    return mem


def install(mem, module, *, mended=True, id=None):
    with mem.record("Make the tests pass", id=id or module) as run:
        error = f"Traceback (most recent call last):\n  File \"t.py\", line 1\nModuleNotFoundError: No module named '{module}'"
        run.step("bash", {"command": "pytest tests"}, error, exit_code=1)
        run.step("bash", {"command": "ls"}, "setup.py tests", exit_code=0)
        if mended:
            run.step("bash", {"command": f"pip install {module}"}, f"Successfully installed {module}", exit_code=0)
            run.step("bash", {"command": "pytest tests"}, "3 passed in 0.1s", exit_code=0)
        run.finish("success" if mended else "failure")
    return mem.trajectory(run.id)


def states(mem):
    return {skill.actions: skill.state for skill in mem.experience.skills(state=None)}
