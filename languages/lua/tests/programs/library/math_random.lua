-- random stays within its range, reaches all of it, and repeats for the same seed.
local function draw(seed)
  math.randomseed(seed)
  local digest, seen, distinct = 0, {}, 0
  for _ = 1, 400 do
    local unit, die, signed = math.random(), math.random(6), math.random(-2, 2)
    assert(unit >= 0 and unit < 1 and die >= 1 and die <= 6 and signed >= -2 and signed <= 2)
    if not seen[die] then seen[die], distinct = true, distinct + 1 end
    digest = digest * 31 + die + signed + math.random(0)
  end
  return digest, distinct
end
print(draw(1) == draw(1), draw(1) == draw(2), select(2, draw(3))) --> true	false	6
print(math.random(5, 5), math.type(math.random(math.mininteger, math.maxinteger))) --> 5	integer
print(pcall(function() math.random(2, 1) end))
--> false	math_random.lua:15: bad argument #1 to 'random' (interval is empty)
