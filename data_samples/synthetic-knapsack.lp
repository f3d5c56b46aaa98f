\ A synthetic knapsack
Maximize
 value: 80.84 item1 + 72.77 item2 + 62.54 item3 + 23.64 item4 + 28.84 item5 + 37.06 item6 + 52.38 item7 + 33.02 item8 + 21.91 item9 + 80.11 item10
Subject To
 weight: 7 item1 + 5 item2 + 5 item3 + 3 item4 + 3 item5 + 3 item6 + 3 item7 + 3 item8 + 3 item9 + 7 item10 <= 21
Binary
 item1 item2 item3 item4 item5 item6 item7 item8 item9 item10
End
