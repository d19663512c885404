-- In a large chunk, tables of literals are built from a recipe. They equal those that code builds.
local record = [[{ id = 7, big = -9007199254740993, half = 0.5, "a", nil, "c", [2.0] = "b",
  [true] = false, id = 8, inner = { {}, { x = nil, 1 } }, [10] = "ten" },]]
local padding = "{" .. ("0,"):rep(50000) .. "}"
local data = load("return {" .. record:rep(3) .. "}, { " .. record .. " ... }, " .. padding)
local code = load("return " .. record:sub(1, -2))

local function show(value)
  if type(value) ~= "table" then return tostring(value) end
  local parts = {}
  for key, item in pairs(value) do parts[#parts + 1] = show(key) .. "=" .. show(item) end
  return "{" .. table.concat(parts, " ") .. "}"
end

local plain, mixed, zeros = data("last")
print(#plain, show(plain[3]) == show(code()), show(mixed[1]) == show(code()), mixed[2]) --> 3	true	true	last
print(plain[2].id, plain[2].big, plain[2][2], #plain[2], #zeros) --> 8	-9007199254740993	b	3	50000

-- Each run makes new tables.
plain[1].inner[2][1] = "changed"
print(data()[1].inner[2][1]) --> 1
print(pcall(load("return " .. padding .. ", {\n[nil] = 1 }", "=data"))) --> false	data:2: table index is nil
