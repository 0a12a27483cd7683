# Writes wards.rda. The labelled columns are built as the package haven builds them.
labelled <- function(x, labels, ...) structure(x, labels = labels, ...,
  class = c("haven_labelled", "vctrs_vctr", "double"))
wards <- data.frame(
  ward = c("Peña", "髙橋", NA), y = c(2L, 3L, NA), n = 9:11, open = c(TRUE, NA, FALSE),
  arm = factor(c("new", NA, "old"), levels = c("old", "new")),
  day = as.Date(c("2024-07-01", NA, "1955-01-31")),
  at = as.POSIXct(c("2024-07-01 23:30", "2024-07-02 08:00", NA), tz = "Asia/Tokyo"),
  stay = as.difftime(c(6, 36, NA), units = "hours"),
  row.names = c("a", "b", "c"))
wards <- unclass(wards)
wards$sex <- labelled(c(1, 2, 9), c(male = 1, female = 2, refused = 9), na_values = 9)
wards$grid <- matrix(1:6, 3)
class(wards) <- c("tbl_df", "tbl", "data.frame")
prices <- data.frame(x = 1:4, price = c(2, 3, 5, 8), cost = c(1, NA, 2, 2))
fit <- lm(price ~ x, prices)
twice <- function(x) 2 * x
save(wards, prices, fit, twice, file = "wards.rda", compress = "xz")
