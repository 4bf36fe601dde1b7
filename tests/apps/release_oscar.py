"""django-oscar: new and edited products, while production has orders, products of its own and a hotfix."""

from decimal import Decimal

from django_site import use
from hosts import Releases
from oscar_shop import Product, catalogue, category, edit, edit_set_up, product, production, sell

staging = production.clone()
releases = Releases(production, staging)
releases.follow_recipe(most_calls=3, edit=edit_set_up)

category("Gifts", "Books")
product("Gift card", "Gifts", 1, "25.00")
edit("Emma", is_public=False)
sell("Emma")
sell("Gift card")
before = catalogue()

use(staging)
category("Poetry", "Books")
category("Odes", "Poetry")
product("Keats", "Odes", 90, "5.00")
product("Dune", "Novels", 600, "11.00")
edit("Emma", description="A comedy")
Product.objects.get(title="Emma").stockrecords.update(price=Decimal("8.00"))
Product.objects.get(title="Ulysses").attribute_values.update(value_integer=730)

use(production)
units = releases.units()
assert [unit[1:3] for unit in units] == [
    ("Odes", "insert"),
    ("Poetry", "insert"),
    ("Dune", "insert"),
    ("Emma", "update"),
    ("Keats", "insert"),
    ("Ulysses", "children"),
], units
released = [
    "Dune, True, , 600, Books > Novels, 11.00, 10, 0",
    "Emma, False, A comedy, 400, Books > Novels, 8.00, 9, 1",
    "Gift card, True, , 1, Books > Gifts, 25.00, 9, 1",
    "Keats, True, , 90, Books > Poetry > Odes, 5.00, 10, 0",
    "Ulysses, True, , 730, Books > Novels, 12.00, 10, 0",
]
apply = releases.release()
assert catalogue() == released, catalogue()

releases.undo(apply)
assert catalogue() == before
assert releases.units() == units

releases.release()
category("Plays", "Books")
product("Hamlet", "Plays", 100, "4.00")
assert catalogue() == sorted([*released, "Hamlet, True, , 100, Books > Plays, 4.00, 10, 0"])
print("django-oscar: released, undone and released again")
