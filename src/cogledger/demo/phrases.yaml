# Sentence templates for the demo corpus. {a|b} is a random choice, and $name expands `words.name`.
words:
  boy: "the {boy|little boy|son|brother|young fellow|kid|lad}"
  girl: "{the girl|the little girl|his sister|the sister|the daughter}"
  mother: "{the mother|their mother|the woman|the lady|mom|the mama}"
  children: "the {children|kids|youngsters|two of them}"
  stool: "{a stool|the stool|a step stool|a tall stool|a chair}"
  cookies: "{cookies|some cookies|a cookie|biscuits|a treat}"
  cupboard: "the {cupboard|cabinet|top shelf|high shelf|kitchen cupboard}"
  dishes: "{dishes|the dishes|a plate|a dish|a platter}"
  sink: "the {sink|kitchen sink|basin}"
  tap: "the {faucet|tap|spigot|water}"
  floor: "the {floor|kitchen floor|ground|linoleum}"
  thing: "{that thing|something|the thing there|that stuff|one of those|this here}"
  there: "{there|over there|up there|here|down there|on that side}"

# The content units of the picture, most salient first, each with specific and vague templates.
scenes:
  - specific:
      - "$boy is {taking|stealing|sneaking|grabbing|reaching for} $cookies {from the jar|out of the cookie jar|from $cupboard}"
      - "$boy {has climbed|got|went} up to {get|find|steal} $cookies {from|off} $cupboard"
    vague:
      - "{he's|he is|$boy is|this one is} {getting|after|into|taking} {$thing|$cookies} {$there|}"
      - "{he|$boy|somebody} {wants|got|has} {$thing|$cookies} {to eat|$there|I guess}"
  - specific:
      - "$mother is {drying|wiping|washing|doing} $dishes {at $sink|with a towel|by the window|}"
      - "$mother {stands|is standing|is busy} {at|by|in front of} $sink {with|holding|drying} $dishes"
    vague:
      - "{she's|she is|$mother is} {doing|working on|holding|cleaning} {$thing|$dishes|her work}"
      - "{there's|here's|that's} $mother {$there|with $thing|doing $thing}"
  - specific:
      - "$sink is {overflowing|running over|spilling over} {onto $floor|and making a mess|because $tap is on|}"
      - "{water|all the water|soapy water} is {pouring|splashing|running|spilling} {out of $sink|onto $floor|over the edge}"
    vague:
      - "{it's|the water's|that's} {coming|going|running} {out|down|all over} {$there|on $floor|}"
      - "{it's|that's|everything is} {all wet|a mess|too full} {$there|}"
  - specific:
      - "{he is|$boy is} {standing|balancing|perched} on $stool {that is|which is|and it's} {tipping over|about to fall|wobbling|tilting}"
      - "$stool is {tipping|toppling|going over|slipping} {under him|and he will land on $floor|so he may get hurt}"
    vague:
      - "{he's|$boy is|that one is} {going to|gonna|about to} {fall|go down|get hurt} {off $thing|$there|}"
      - "{he's|$boy is} {up on|on top of|standing on} {$thing|$stool}"
  - specific:
      - "$girl is {reaching up|holding out her hand|waiting|asking|begging} for {$cookies|her share|one too}"
      - "$girl {has|puts|holds} a finger to her {lips|mouth} {to keep him quiet|so nobody hears|as if to say hush}"
    vague:
      - "{she|$girl|the other one} {wants|is getting|would like} {some|one|$thing} {too|}"
      - "{$girl|this one} is {looking|laughing|just standing} {at him|$there}"
  - specific:
      - "$mother {hasn't noticed|is ignoring|pays no attention to|has her back to} {$children|the mess|any of it}"
      - "$mother {seems to be|must be|is probably} {daydreaming|lost in thought|miles away} {while $children misbehave|}"
    vague:
      - "{she|$mother} {doesn't|don't|can't} {see|know about|care about} {it|them|$thing}"
  - specific:
      - "{her feet|her shoes|both her feet} are {in a puddle|getting wet|soaked} {on $floor|by now|}"
      - "$mother {forgot|has forgotten|ought} to {turn|shut} off $tap"
    vague:
      - "{she's|somebody is} {in it|getting wet|stepping in $thing} {$there|}"
  - specific:
      - "{through|outside|beyond} the window {you can see|there is|I see} {a path|a garden|a lawn|the yard} {with|and} {some bushes|a tree|a garage|a hedge}"
      - "the window is open {so it must be|and it looks like|on what seems} {summer|a warm day|spring|a fine morning}"
    vague:
      - "{there's|I see|that's} {$thing|a window|some grass} {outside|out there|$there}"
  - specific:
      - "{two cups|a couple of cups|some cups} and {a plate|a saucer|a dish} {are sitting|are left|are drying} {on the counter|beside $sink|next to her}"
    vague:
      - "{there's|she has|they've got} {cups|some things|more dishes} {$there|sitting $there}"
  - specific:
      - "the {lid|top|cover} is off the {jar|cookie jar} {and the door is open|in $cupboard|already}"
      - "the {cupboard|cabinet} door {is wide open|has swung open|stands open} {above $children|by his head|}"
    vague:
      - "{that's|the door is|$thing is} {open|off|left open} {$there|}"
  - specific:
      - "the {curtains|drapes|kitchen curtains} are {tied back|pulled aside|ruffled|drawn apart} {at the window|neatly|}"
      - "$mother {is wearing|wears|has on} {an apron|a sleeveless dress|an apron over her dress}"
    vague:
      - "{she's got|they have|there's} {a dress|curtains|$thing} {on|$there}"

links: "{and|and then|well|so|now|also|meanwhile|I see that|it looks like|of course|oh and|and I think}"
openings: "{okay|all right|well|let's see|oh my|goodness} {this is a kitchen|there's a lot going on|where do I begin|what a mess|here we go|}"
asides:
  - "I {don't know|can't think|forget|can't tell} {what you call it|what that is|the word|what else}"
  - "{my kids|my brothers|we|my grandchildren} {used to do that|did that once|never did that|always liked $cookies}"
  - "{did I say that|is that right|what is that|what else is there|do you want more} ?"
  - "{my eyes|these glasses} {aren't so good|are no help|are not what they were} {today|anymore|}"
  - "{somebody|$mother|$boy} {will be sorry|is in for trouble|should be more careful}"
closings: "{I think|I guess|well|and|} {that's all|that's about it|that's everything|that's the picture} {I can see|really|}"
instructions: "{please|now|okay|} {tell me|describe} {everything that is happening|all that you see going on|what is going on} in {this|the} picture ."
prompts: "{anything else ?|what else do you see ?|is there more ?|mhm .|take your time .}"
thanks: "{okay|good|all right|fine} thank you ."
fillers: "{&-uh|&-um|&-er|&-hm}"
pauses: "{(.)|(..)|(...)}"
events: "{&=laughs|&=coughs|&=sighs|&=clears:throat|xxx}"
