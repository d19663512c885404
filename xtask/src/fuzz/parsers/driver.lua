-- Usage: driver.lua TARGET FILE
-- Gives each input in the file to a parser. Prints a line with + and the result, or - and the error.
-- An error that is not caught here is a finding.

---@type table<string, fun(take: fun(): string): boolean, string?>
local targets = {}

---@param succeeded boolean
---@param ... any
---@return boolean, string
local function outcome(succeeded, ...)
  local parts = {}
  for index = 1, select("#", ...) do
    local value = select(index, ...)
    parts[index] = value ~= value and "nan" or (math.type(value) and "%q" or "%s"):format(value)
  end
  return succeeded, table.concat(parts, " ")
end

-- What loads must also load after it has been dumped, and dump to the same.
---@param chunk string
---@param mode string
---@return boolean, string?
local function load_twice(chunk, mode)
  local loaded, message = load(chunk, "=input", mode)
  if loaded then
    local dumped = string.dump(loaded)
    assert(string.dump(assert(load(dumped, "=input", "b"))) == dumped, "the dump has changed")
  end
  return loaded ~= nil, message
end

function targets.lua(take)
  return load_twice(take(), "t")
end

function targets.chunks(take)
  return load_twice(take(), "b")
end

-- The first statement fails, so none of the rest runs.
function targets.lox(take)
  local _, problem = pcall(require("polyglot").eval, "lox", "accepted;" .. take())
  local message = tostring(problem)
  return message:find("Undefined variable 'accepted'", 1, true) ~= nil, message
end

function targets.patterns(take)
  local pattern, subject, replacement = take(), take(), take()
  local function all()
    local found = {}
    for first, second in subject:gmatch(pattern, #replacement % 3) do
      found[#found + 1] = first .. "," .. tostring(second)
    end
    return table.concat(found, ";")
  end
  local is_valid, found = outcome(pcall(string.find, subject, pattern))
  local _, matched = outcome(pcall(string.match, subject, pattern, #replacement - 3))
  local _, replaced = outcome(pcall(string.gsub, subject, pattern, replacement))
  return outcome(is_valid, found, matched, replaced, select(2, pcall(all)))
end

-- The arguments of `format` and `pack`, each chosen by a byte.
local ARGUMENTS = {
  0, 1, -1, 42, 127, 255, -129, 65536, math.maxinteger, math.mininteger, 0.5, -0.0, 3.0, 1e15, 1e300,
  5e-324, 0.000012345, -math.huge, 99.9995, "", "abc", "10", "a\0b\n\"", ("long"):rep(30), true,
}

---@param choices string
---@return any ...
local function arguments(choices)
  if choices ~= "" then
    return ARGUMENTS[choices:byte() % #ARGUMENTS + 1], arguments(choices:sub(2))
  end
end

-- `%p` would show an address.
function targets.format(take)
  return outcome(pcall(string.format, take():gsub("p", "s"), arguments(take())))
end

-- A size of many digits is valid, and asks for as much padding.
function targets.pack(take)
  local format, data = take(), take()
  local _, size = outcome(pcall(string.packsize, format))
  local is_valid, unpacked = outcome(pcall(string.unpack, format, data:rep(4)))
  local _, packed = outcome(pcall(string.pack, format:gsub("%d%d%d+", "17"), arguments(data)))
  -- The reference takes the first missing argument for nil.
  return outcome(is_valid, unpacked, size, (packed:gsub("got no value", "got nil")))
end

-- A library is loaded only once all the text has been parsed, which the last bracket prevents.
function targets.signatures(take)
  local nfi, text = require("nfi"), take()
  local is_type = pcall(nfi.sizeof, text)
  local is_valid, result = pcall(nfi.eval, text:find("load", 1, true) and text .. "\n]" or text)
  return is_type or is_valid, tostring(result)
end

local inputs, position = assert(io.open(arg[2], "rb")):read("a"), 1

---@return string
local function take()
  local field
  field, position = string.unpack("<s4", inputs, position)
  return field
end

while position <= #inputs do
  local is_accepted, text = targets[arg[1]](take)
  assert(io.write(is_accepted and "+" or "-", ((text or ""):gsub("[\r\n]", "\\n")), "\n"))
  io.flush()
end
