# The default study again, with five other experts, recordings and seeds.

study:
  seeds: [5, 6, 7, 8, 9]
  experts: 10
