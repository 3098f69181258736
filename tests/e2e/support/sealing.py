"""A cheap build that leaves a snapshot at each commit."""

from stores import buildable

FOLLOWS = "follows: [in]\n"


def sealable(site, name="a", **sizes):
    """`stores.buildable`, whose step can still be adopted, and so is sealed, once `in` changes."""
    checkout = buildable(site, name, **sizes)
    checkout.write("berth.yaml", FOLLOWS)
    checkout.commit()
    return checkout
