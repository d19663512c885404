-- An error in a finalizer does not reach the message handler of the code that it interrupts.
local handled = 0
local function collect()
  setmetatable({}, { __gc = function() error("in finalizer") end })
  collectgarbage()
  collectgarbage()
  return "done"
end
print(xpcall(collect, function() handled = handled + 1 end)) --> true	done
print(handled) --> 0
