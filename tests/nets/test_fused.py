import pytest
import torch
from tiny_models import jitter

from slotlib.nets import fused
from slotlib.nets.decoder import Decoder, Shape, randomize
from slotlib.studies.elastic.models.head_loss import LOSS_TOKENS, head_loss


@pytest.mark.parametrize("kv_heads", [1, 2])
def test_fused_steps_give_the_loss_and_gradients_of_plain_ones(monkeypatch, kv_heads):
    model = Decoder(Shape(11, 99, 2, 8, 12, 2, kv_heads, 4, 4))
    randomize(model, 2, torch.Generator().manual_seed(0))
    model = jitter(model).double()
    tokens = torch.arange(3 * 99).view(3, 99) ** 2 % 11
    assert tokens.numel() > LOSS_TOKENS

    def compute():
        read = model.states(tokens)[-1].flatten(0, 1)
        loss = head_loss(read, model.head, tokens.flatten().roll(1))
        return type(loss.grad_fn), [loss, *torch.autograd.grad(3 * loss, list(model.parameters()))]

    kind, ours = compute()
    monkeypatch.setattr(fused, "pays", lambda x: False)
    plain_kind, plain = compute()
    assert kind is not plain_kind
    torch.testing.assert_close(ours, plain)
