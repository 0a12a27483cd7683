# A group model's point estimate by lme4, glmmTMB or ordinal, with their default settings.
#
#     Rscript benchmarks/peers/mixed.R JOB DATA.csv
#
# It prints one line of JSON: the package, and the sd of one grouping's intercepts or slopes.

arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[2])

careers <- function() {
  data$z <- (data$age - 28) / 5
  fit <- glmmTMB::glmmTMB(
    cbind(H, AB - H) ~ z + I(z^2) + (1 + z + I(z^2) || player) + (1 | year),
    data, family = glmmTMB::betabinomial()
  )
  list("glmmTMB", attr(glmmTMB::VarCorr(fit)$cond$year, "stddev")[[1]])
}

ratings <- function() {
  fit <- ordinal::clmm(ordered(y) ~ service + (1 | s) + (1 | d), data = transform(
    data, s = factor(s), d = factor(d)
  ))
  list("ordinal", sqrt(ordinal::VarCorr(fit)$d[[1]]))
}

by_lme4 <- function(fit, grouping, effect = 1) {
  list("lme4", attr(lme4::VarCorr(fit)[[grouping]], "stddev")[[effect]])
}

found <- switch(arguments[1],
  cbpp = by_lme4(lme4::glmer(
    cbind(incidence, size - incidence) ~ factor(period) + (1 | herd), data, binomial
  ), "herd"),
  verbagg = by_lme4(lme4::glmer(
    r2 == "Y" ~ Anger + Gender + btype + situ + (1 | id) + (1 | item), data, binomial
  ), "id"),
  grouseticks = by_lme4(lme4::glmer(
    TICKS ~ factor(YEAR) + scale(HEIGHT) + (1 | BROOD) + (1 | INDEX) + (1 | LOCATION),
    data, poisson
  ), "BROOD"),
  sleepstudy = by_lme4(lme4::lmer(Reaction ~ Days + (1 + Days | Subject), data), "Subject", 2),
  ratings = ratings(),
  league = careers()
)
cat(sprintf('{"package": "%s", "sd": %.6g}\n', found[[1]], found[[2]]))
