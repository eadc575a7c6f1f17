from amaranth import Module, Mux, Signal

from formal import Proof


def counter_proof():
    """The count wraps at 3. From 4, which it never holds, it would reach 7."""
    m, go = Module(), Signal()
    count = Signal(3)
    m.d.sync += count.eq(Mux(go & (count == 3), 0, count + go))
    proof = Proof(m, [go])
    proof.claim("never seven", count != 7)
    return proof, count


def test_a_true_claim_is_not_proved_until_it_is_inductive(tmp_path_factory):
    proof, _ = counter_proof()
    assert proof.prove(tmp_path_factory.mktemp("alone"), 8) == ["never seven"]
    proof, count = counter_proof()
    proof.invariant(count <= 3)
    assert proof.prove(tmp_path_factory.mktemp("helped"), 8) == []
