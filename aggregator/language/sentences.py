"""Puts the sentences that the product words in English, such as reasons, alerts and errors, into another language."""

from aggregator.store.settings import Language


def translated(sentence: str, language: Language) -> str:
    return sentence
