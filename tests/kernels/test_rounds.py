from fastpca_kernels.rounds import observed, rounds
from fastpca_kernels.threads import split


def test_the_observer_hears_of_each_round_after_it_and_only_in_its_context():
    events = []
    with observed(lambda done, rows: events.append(f"{done} of {rows}")):
        for span in rounds(split(7, 2), 7):
            events.append(span)
    list(rounds(split(7, 2), 7))
    assert events == [(0, 3), "3 of 7", (3, 7), "4 of 7"]
