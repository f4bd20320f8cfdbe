format: 1
shapes:
  tiny: [1x2x3]
