# The clusters and the topics' names are those of Jung, Park and Oh (arXiv 2606.30675).
# The descriptions are ours. The meta cluster, C8, is the standard one.
task: Describing the Cookie Theft picture, a kitchen scene with a mother and two children.
clusters:
  - name: boy and cabinet
    description: A boy on a wobbling stool steals cookies from a jar in the cupboard.
    topics:
      boy_on_stool: The boy is standing on a stool.
      reaching_up: The boy stretches his arm up high to reach something.
      cookie_jar: There is a cookie jar with its lid off.
      taking_cookie: The boy is stealing cookies and has one in his hand.
      open_cabinet: The cupboard door is open.
      stool_balance: The stool is tipping over and he is about to fall.
      cabinet_shelf: The jar is kept on the top shelf of the cupboard.
  - name: girl
    description: The little girl watches her brother and waits for a cookie.
    topics:
      girl_reaching: The girl holds up her hand to get a cookie.
      asking_for_cookie: His sister wants a cookie and asks him to give her one.
      standing_left: A little girl is standing next to the boy.
      watching_boy: The girl watches her brother and laughs, with a finger to her lips.
  - name: mother
    description: The mother is doing the dishes and notices nothing.
    topics:
      mother_drying: The mother is washing and drying the dishes.
      holding_plate: The woman is holding a plate.
      dish_towel: She has a dish towel in her hand.
      ignoring_children: The mother is daydreaming and pays no attention to the children.
      kitchen_apron: The woman is wearing an apron over her dress.
  - name: overflow
    description: Water overflows from the sink onto the floor.
    topics:
      overflowing_sink: The sink is full and overflowing.
      running_faucet: The faucet was left on and the water is running.
      water_spilling: Water is spilling over the edge and pouring down.
      puddle_on_floor: There is a puddle of water on the floor.
      water_splash: The water splashes and her feet are getting wet.
  - name: counter
    description: Cups and plates lie on the kitchen counter.
    topics:
      countertop_items: Some things are sitting on the counter.
      plate_on_counter: A plate is lying on the counter.
      cup_and_saucer: There are two cups and a saucer.
      stacked_dishes: Clean dishes are stacked in a pile.
  - name: window
    description: A window with curtains looks out on the garden.
    topics:
      window_view: The window is open and you can see out of it.
      curtains: The curtains are tied back.
      outside_scene: Outside are a path, grass, bushes, a tree and another house, on a summer day.
  - name: room
    description: The room is a kitchen with cabinets.
    topics:
      kitchen_setting: This is a family's kitchen at home.
      cabinets_drawers: There are cabinets and drawers with handles along the wall.
      sink_area: The sink is built in below the window, with doors under it.
      floor_space: The kitchen floor is bare, with room to walk.
