import time


def test_a_shared_value_travels_while_tasks_change_it(cluster):
    class Busy:
        """It cannot be pickled once it has been used."""

        is_used = False

        def __call__(self, number):
            self.is_used = True
            time.sleep(0.05)
            return 2 * number

        def __getstate__(self):
            assert not self.is_used
            return {}

    shared = cluster.share(Busy())
    assert list(cluster.map(shared, [(0,)])) == [0]
    cluster.client.replicate([shared])
    assert len(cluster.client.who_has([shared])[shared.key]) == 2
    assert list(cluster.map(shared, [(1,), (2,), (3,), (4,)])) == [2, 4, 6, 8]
