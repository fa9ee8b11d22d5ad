"""Chats and notes: who said what, and when. Each reader gives `turns.Turn`s, which `ingest.load_chat` stores.

`plain` reads any log of speakers and texts. A service that exports JSON has a file, which `documents` lists:

    NAME                  for people, and in source keys, so it never changes
    matches(value)        whether a top-level JSON value is in this format
    read(value, reading)  its turns, oldest first. It tells `reading` what it leaves out
"""
