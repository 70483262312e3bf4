from model_training.end_labels import Label
from model_training.judge_scores import confusion
from protocol.vocabulary import Box, Condition, Crack, Surface


def test_the_confusion_counts_each_answer_to_each_sure_label():
    stained = Condition(Crack.NONE, Surface.STAINED, broken=False)
    surfaces = (Surface.WEATHERED, Surface.WEATHERED, Surface.STAINED, None)
    answers = [(Label("a.jpg", Box(0, 0, 40, 40), None, surface), stained) for surface in surfaces]
    assert confusion(answers, Surface).endswith("fresh 0/0/0, weathered 0/0/2, stained 0/0/1")
