# The default study again, with five other experts, recordings and seeds.

study:
  seeds: [45, 46, 47, 48, 49, 55, 56, 57, 58, 59, 65, 66, 67, 68, 69, 75, 76, 77, 78, 79,
          85, 86, 87, 88, 89, 95, 96, 97, 98, 99]
  experts: 10
