landmarks:
  - {id: 1, position: [0, 0]}
  - {id: 2, position: [8, 0]}
  - {id: 3, position: [0, 6]}
