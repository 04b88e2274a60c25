# Ours: the episodes of the tale in their order, so that distant clusters mean a jump in the story.
# The meta cluster, C8, is the standard one. No description names the heroine, since the embedding
# back end would match it to every sentence that does.
task: Retelling the story of Cinderella from memory.
clusters:
  - name: family
    description: A girl lives with her father, who marries a woman with two daughters.
    topics:
      once_upon_a_time: Once upon a time there was a pretty young girl.
      life_with_father: She had lost her mother and lived happily with her father.
      father_remarries: Her father got married again, to another woman.
      stepfamily: The stepmother had two daughters of her own.
      father_dies: Her father died and she was left an orphan.
  - name: servitude
    description: Her stepfamily mistreats her and makes her their servant.
    topics:
      housework: She had to do all the housework, cleaning, washing and cooking like a maid.
      cruelty: The wicked stepmother and the jealous sisters treated her badly.
      rags_and_attic: She wore rags and slept in the attic.
      animal_friends: Her only friends were the animals, the mice and the birds.
  - name: invitation
    description: An invitation to the royal ball arrives, but she is not allowed to go.
    topics:
      king_plans_ball: The king gives a ball so that his son can choose a bride.
      invitation_arrives: A messenger brings an invitation to the party for all the young women.
      getting_ready: The sisters get dressed up to go to the party.
      homemade_dress: She has nothing to wear, and the animals help her sew a dress.
      kept_from_going: They tear her dress and will not let her go to the ball.
  - name: magic
    description: A fairy godmother appears and works her magic.
    topics:
      left_crying: She stays at home alone, sad and crying.
      godmother_appears: The fairy godmother appears with her magic wand.
      coach_and_horses: A pumpkin turns into a carriage and the mice into horses.
      gown_and_slippers: The fairy gives her a beautiful gown and glass slippers.
      midnight_warning: The fairy warns her to be back before midnight, when the spell ends.
  - name: ball
    description: She dances with the prince at the ball and flees at midnight.
    topics:
      arrival: She arrives at the ball in the palace and everyone admires her.
      dancing: The prince falls in love and dances with her all night.
      clock_strikes: The clock strikes midnight and she runs away.
      slipper_lost: She loses a shoe on the stairs.
      spell_breaks: The spell is broken and she is back home as she was before.
  - name: search
    description: The prince searches for the girl whose foot fits the slipper.
    topics:
      slipper_found: The prince finds the shoe and picks it up.
      house_to_house: His men go from house to house looking for the owner of the shoe.
      sisters_try: The sisters try on the shoe, but their feet are too big.
      locked_away: The stepmother locks her in a room, and the mice bring her the key.
      slipper_fits: She tries on the slipper and it fits her foot perfectly.
  - name: ending
    description: In the end they marry and live happily ever after.
    topics:
      reunion: The prince recognises her and takes her to his castle.
      wedding: They got married and had a big wedding.
      happily_ever_after: They lived happily ever after.
