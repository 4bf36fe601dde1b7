"""django-oscar: new and edited products, while production has orders, products of its own and a hotfix."""

from decimal import Decimal
from typing import Any

import oscar
from django.apps import apps
from oscar import defaults

from django_site import install, use
from hosts import Entities, Releases, table
from sides import Side

production = Side("production", "oscar")
install(
    production,
    INSTALLED_APPS=[*oscar.INSTALLED_APPS, "sorl.thumbnail"],
    SITE_ID=1,
    HAYSTACK_CONNECTIONS={"default": {"ENGINE": "haystack.backends.simple_backend.SimpleEngine"}},
    **{name: value for name, value in vars(defaults).items() if name.startswith("OSCAR_")},
)
Product, ProductClass, Category = (apps.get_model("catalogue", name) for name in ["Product", "ProductClass", "Category"])
Partner, Order = apps.get_model("partner", "Partner"), apps.get_model("order", "Order")


def edit_set_up(entities: Entities) -> None:
    """The recipe's calls, as edits of syncunit.toml."""
    categories = entities["catalogue_category"]
    categories["after_apply"] = "count_subcategories"
    table(categories, "catalogue_category").update(
        insert_only=["depth", "numchild"], fill={"path": "free_category_path(id, path)"}
    )


def category(name: str, parent: str = "") -> None:
    if parent:
        Category.objects.get(name=parent).add_child(name=name)
    else:
        Category.add_root(name=name)


def product(title: str, place: str, pages: int, price: str) -> None:
    new = Product(title=title, product_class=ProductClass.objects.get())
    new.attr.pages = pages
    new.save()
    new.categories.add(Category.objects.get(name=place))
    new.stockrecords.create(partner=Partner.objects.get(), partner_sku=title, price=Decimal(price), num_in_stock=10)


def edit(title: str, **values: Any) -> None:
    found = Product.objects.get(title=title)
    for name, value in values.items():
        setattr(found, name, value)
    found.save()


def sell(title: str) -> None:
    sold = Product.objects.get(title=title)
    order = Order.objects.create(number=title, total_incl_tax=1, total_excl_tax=1)
    prices = {f"line_price_{kind}_tax": 1 for kind in ["incl", "excl", "before_discounts_incl", "before_discounts_excl"]}
    order.lines.create(product=sold, stockrecord=sold.stockrecords.get(), title=title, num_allocated=1, **prices)
    sold.stockrecords.get().allocate(1)


def catalogue() -> list[str]:
    """All products as the application reads them, once it has checked its tree."""
    assert not any(Category.find_problems())
    return sorted(
        f"{it.title}, {it.is_public}, {it.description}, {it.attr.pages}, {it.categories.get().full_name}, "
        f"{stock.price}, {stock.net_stock_level}, {it.line_set.count()}"
        for it in Product.objects.all()
        for stock in it.stockrecords.all()
    )


ProductClass.objects.create(name="Book").attributes.create(name="Pages", code="pages", type="integer")
Partner.objects.create(name="Wholesale")
category("Books")
category("Novels", "Books")
product("Emma", "Novels", 400, "9.00")
product("Ulysses", "Novels", 700, "12.00")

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
