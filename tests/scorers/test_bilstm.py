"""The scorer of `model=best`."""

import torch

from xlsp.scorers.batch import Batch


def test_span_dropout_keeps_whole_sentences_and_parsing_uses_the_mean(quick_fit):
    scorer = quick_fit(model={"name": "best", "dropout": 0, "span_dropout": 0.5}).model.scorer
    batch = Batch(
        scorer.vocabulary, [scorer.vocabulary.encode_sentence("what is there")] * 40, scorer.device
    )
    mean = scorer(batch).span
    torch.manual_seed(0)
    sampled = scorer.train()(batch).span
    owner = batch.spans.token_sentence[batch.spans.first]
    kept = [bool(sampled[owner == i].any()) for i in range(40)]
    assert 10 < sum(kept) < 30
    torch.testing.assert_close(sampled, 2 * mean * torch.tensor(kept)[owner, None])
