from cart import total


def test_small_order_pays_for_shipping():
    assert total([(20, 1)]) == 25


def test_each_unit_is_charged():
    assert total([(10, 3)]) == 35


def test_large_order_ships_free():
    assert total([(20, 2), (15, 1)]) == 55
