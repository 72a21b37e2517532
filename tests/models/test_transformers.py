"""Models of the `transformers` library, built small from their configurations."""

import math

import pytest

import boundcalc as bc

torch = pytest.importorskip("torch")

from tests.models.test_graphs import contract, count, size  # noqa: E402

pytestmark = pytest.mark.xdist_group("transformers")  # which is slow to import

SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = {**SIZES, "vocab_size": 11, "max_position_embeddings": 6}
TOKENS = {"input_ids": torch.tensor([[1, 5, 10, 2, 0, 0]])}
TOKENS["attention_mask"] = (TOKENS["input_ids"] > 0).long()


def built(name, config, **options):
    hf = pytest.importorskip("transformers")
    return getattr(hf, name)(getattr(hf, config)(**options)).eval()


def trained(model):
    for p in model.parameters():
        p.data.normal_()
    return model


def bert(**options):
    return built("BertModel", "BertConfig", **TEXT, intermediate_size=5, **options)


def lies_in_range(model, example, F):
    output = model(**example)[0].detach()
    return output.norm(dim=-1).max() <= float(contract(F).effect.radius)


@pytest.mark.parametrize("attention", ["sdpa", pytest.param("eager", marks=pytest.mark.slow)])
def test_bert(attention):
    model = trained(bert(attn_implementation=attention))
    example = {**TOKENS, "token_type_ids": TOKENS["attention_mask"]}
    F = bc.from_model(model, example=example)
    assert F.shape == (6, 8)
    assert count(F) == size(model) - size(model.pooler)
    assert lies_in_range(model, example, F)


def test_gpt2_ties_its_embedding_to_its_output():
    model = trained(built("GPT2LMHeadModel", "GPT2Config", **TEXT))
    F = bc.from_model(model, example=TOKENS)
    assert F.shape == (6, 11)
    assert count(F) == size(model)
    assert lies_in_range(model, TOKENS, F)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "config", "options"),
    [
        ("DistilBertForSequenceClassification", "DistilBertConfig", {**TEXT, "hidden_dim": 5}),
        ("GPT2ForSequenceClassification", "GPT2Config", {**TEXT, "pad_token_id": 0}),
        ("LlamaModel", "LlamaConfig", {**TEXT, "intermediate_size": 5, "num_key_value_heads": 1}),
        ("Dinov2Model", "Dinov2Config", {**SIZES, "image_size": 12, "patch_size": 4}),
    ],
)
def test_other_families(name, config, options):
    model = built(name, config, **options)
    example = {"pixel_values": torch.rand(1, 3, 8, 8) / 14} if "patch_size" in options else TOKENS
    F = bc.from_model(model, example=example, l2=1 if "patch_size" in options else None)
    assert lies_in_range(model, example, F)
    assert 0 < bc.rademacher(F).evaluate(n=100) < math.inf


def test_a_head_on_a_frozen_encoder_gets_the_linear_rule():
    """The last normalisation, with gains of 1, gives tokens of norm √8."""
    encoder = bc.from_model(bert().requires_grad_(False), example=TOKENS, frozen="requires_grad")
    F = bc.Sequential(encoder, bc.MeanPool(), bc.Dense(1, frobenius=1))
    assert bc.rademacher(F).evaluate(n=100) == pytest.approx(math.sqrt(8 / 100), rel=1e-5)


@pytest.mark.slow
def test_lora_by_peft():
    peft = pytest.importorskip("peft")
    config = peft.LoraConfig(r=2, target_modules=["query", "value"], init_lora_weights=False)
    model = peft.get_peft_model(bert(), config).eval()
    assert count(bc.from_model(model, example=TOKENS, frozen="requires_grad")) == 2 * 2 * 16
    model.merge_adapter()
    with pytest.raises(bc.BoundcalcError, match="merged"):
        bc.from_model(model, example=TOKENS, frozen="requires_grad")
