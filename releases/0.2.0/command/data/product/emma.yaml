# product/emma.yaml, from syncunit dump. Keep "..." as the last line.
name: emma
price: 21
stock: 5
...
