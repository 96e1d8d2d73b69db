"""Writes store.sqlite, the tutorial's database: python data/make_store.py"""

import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from random import Random

SCHEMA = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, city TEXT, country TEXT, segment TEXT);
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, category TEXT, list_price REAL);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer INTEGER REFERENCES customers,
    product INTEGER REFERENCES products,
    ordered DATE, quantity INTEGER, unit_price REAL,
    ship_country TEXT, currency TEXT, carrier TEXT, payment TEXT
);
"""
COUNTRIES = {
    "France": ("EUR", "Lyon", "Lille", "Nantes"),
    "Germany": ("EUR", "Bremen", "Leipzig", "Ulm"),
    "Sweden": ("SEK", "Malmö", "Umeå"),
    "Poland": ("PLN", "Gdańsk", "Poznań"),
    "Czechia": ("CZK", "Brno", "Plzeň"),
}
PRODUCTS = {
    "tea": ["Assam", "Sencha", "Oolong", "Rooibos"],
    "coffee": ["Espresso", "Filter", "Mocha", "Decaf"],
    "spice": ["Saffron", "Pepper", "Cumin", "Vanilla"],
}
UNIT_PRICE, SHIP_COUNTRY, CURRENCY, CARRIER = range(5, 9)


def tables(random: Random) -> dict[str, list]:
    cities = [(city, country) for country, (_, *some) in COUNTRIES.items() for city in some]
    segments = ["retail", "retail", "wholesale"]
    customers = [(n + 1, *cities[n % len(cities)], random.choice(segments)) for n in range(60)]
    goods = [(name, category) for category, names in PRODUCTS.items() for name in names]
    products = [(n + 1, *good, 4.5 + 1.25 * n) for n, good in enumerate(goods)]
    orders = []
    for n in range(600):
        (customer, _, country, segment), product = random.choice(customers), random.choice(products)
        quantity, day = random.randint(1, 60), date(2025, 1, 1) + timedelta(n * 365 // 600)
        carrier = "freight" if quantity >= 40 else random.choice(["post", "courier"])
        on_account = random.random() < (0.95 if segment == "wholesale" else 0.05)
        payment = "invoice" if on_account else random.choice(["card", "transfer"])
        sale = n + 1, customer, product[0], str(day), quantity, product[3]
        orders.append([*sale, country, COUNTRIES[country][0], carrier, payment])

    some = iter(random.sample(orders, 30))
    for column in [SHIP_COUNTRY] * 3 + [UNIT_PRICE] * 2:
        order = next(some)
        order[column] = random.choice([x[column] for x in orders if x[column] != order[column]])
    next(some)[SHIP_COUNTRY] += "e"
    for order in some:
        order[random.choice([SHIP_COUNTRY, CURRENCY, CARRIER])] = None
    return {"customers": customers, "products": products, "orders": orders}


if __name__ == "__main__":
    (path := Path(__file__).with_name("store.sqlite")).unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(SCHEMA)
        for name, rows in tables(Random(0)).items():
            marks = ", ".join("?" * len(rows[0]))
            database.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)
