// What a view or a picture takes with it, since either may be all that a reader sees of the report.

const wordsOf = (part) => part.textContent.replace(/[ \n]+/g, " ").trim();
const questionOf = (card) => card.querySelector("h3").firstChild.data.trim();
const leadingCard = () => document.querySelector("#answers .card");

// Copies of the cautions on a card or in the page's header, without their advice to the author.
function cautionsIn(part) {
  return (part ? all(".notice:is(.caution, .failed, .dissent)", part) : []).map((notice) => {
    const copy = notice.cloneNode(true);
    copy.querySelector(".advice")?.remove();
    return copy;
  });
}

const pageCautions = () => cautionsIn(document.querySelector("header"));
