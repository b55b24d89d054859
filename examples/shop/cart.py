FREE_SHIPPING_FROM = 50
SHIPPING = 5


def total(items):
    """What the customer pays. Each item is a (price, quantity) pair."""
    subtotal = sum(price for price, quantity in items)
    if subtotal >= FREE_SHIPPING_FROM:
        return subtotal
    return subtotal + SHIPPING
