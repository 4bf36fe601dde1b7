"""A production database of django-oscar with two books, and what its users do."""

from decimal import Decimal
from typing import Any

import oscar
from django.apps import apps
from oscar import defaults

from django_site import install
from hosts import Entities, table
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
