-- A pattern gives the same results as a constant in hot code, and when it arrives at run time.
local function show(...) return table.concat({ ... }, "|") end
local function outcome(...) return select(2, pcall(...)) end

for _, case in ipairs {
  { "a=1, bc=23", "(%l+)=(%d+)", "%2%%%1" }, --> 1%a, 23%bc
  { "ab c", "%w*", "<%0>" }, --> <ab> <c>
  { "aaa", "^a", "b" }, --> baa
  { "<a><b>$", "<.->$?%$$", "%1!" }, --> <a><b>$!
  { "f(a(b))(", "%b()", "" }, --> f(
  { "in pin", "%f[%a]in", "on" }, --> on pin
  { "abccd", "()(.)%2", "%1" }, --> ab3d
  { "a]-z9", "[^]a-c%d-]", "_" }, --> a]-_9
  { "aaab aab", "a*ab", "x" }, --> x x
  { "12ab3", "(%d+)(%w)", "%2%1" }, --> a12b3
  { "k =  v ", "^(%w+)%s*=%s*(.-)%s*$", "%2:%1" }, --> v:k
  { "a", "b[", "" }, --> a
  { "a", "a[", "" }, --> malformed pattern (missing ']')
  { "a", "(a", "%1" }, --> unfinished capture
  { "a", "a", "%2" }, --> invalid capture index %2
  { "a", ("()"):rep(33), "" }, --> too many captures
  { ("a"):rep(199), ("a?"):rep(199), "b" }, --> b
  { ("a"):rep(200), ("a?"):rep(200), "b" }, --> pattern too complex
} do
  local subject, pattern, template = table.unpack(case)
  print((outcome(string.gsub, subject, pattern, template):gsub(" in replacement string", "")))
  local constant = load(("return show(string.find(..., %q))"):format(pattern), "=find", "t",
    { show = show, string = string })
  local succeeded, expected = pcall(function() return show(string.find(subject, pattern)) end)
  for _ = 1, 5 do
    local also, found = pcall(constant, subject)
    assert(also == succeeded and (not also or found == expected), pattern)
  end
end

-- In `gmatch` a caret stands for itself.
for found in ("a^a"):gmatch("^a") do print(found) end --> ^a

local long = ("word "):rep(20000)
local first, last, position, rest = long:find("()d (.*)")
print(first, last, position, #rest) --> 4	100000	4	99995
print(#long:match(".*")) --> 100000
