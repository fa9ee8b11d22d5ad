"""The default extractor: a clause grammar of English, whose words and phrasings are data in schema/english."""
