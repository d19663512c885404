-- Effects before an error stay, those after it never happen, and the catcher's locals survive.
local state, steps = { before = 0, after = 0 }, 0
local function work(x)
  state.before, steps = state.before + 1, steps + 1
  local doubled = x * 2
  state.after = state.after + doubled
  return doubled, nil
end
local caught, sum, scale = 0, 0, 0.5
for i = 1, 1000 do
  local pair = { i, i * scale }
  local ok, result = pcall(work, (i < 400 or i % 3 ~= 0) and i or nil)
  if ok then sum = sum + result else caught = caught + pair[2] end
end
print(state.before, state.after, steps, sum, caught) --> 1000	720800	1000	720800	70050.0
print(pcall(work, 2)) --> true	4	nil
