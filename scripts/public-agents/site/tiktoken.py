"""Stands in for tiktoken, which downloads its vocabulary on first use. It counts words."""


class Words:
    def encode(self, text, **options):
        return text.split()


def get_encoding(name):
    return Words()


encoding_for_model = get_encoding
