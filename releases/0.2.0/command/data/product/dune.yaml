# product/dune.yaml, from syncunit dump. Keep "..." as the last line.
name: dune
price: 11
stock: 5
...
