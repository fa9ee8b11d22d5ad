import os


def become(engine, user):
    """A member of the group 60000, who may become root again."""
    os.umask(0o077)
    os.setgroups([60000])
    os.setresgid(user, user, 0)
    os.setresuid(user, user, 0)
