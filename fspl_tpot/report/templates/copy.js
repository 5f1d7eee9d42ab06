// A button with data-copies puts the text of the element with that id on the clipboard.
// It selects the text to do so, because a notebook's frame may not use navigator.clipboard.
for (const button of document.querySelectorAll("[data-copies]")) {
  const label = button.textContent;
  button.onclick = () => {
    const source = document.getElementById(button.dataset.copies);
    if (source instanceof HTMLTextAreaElement) {
      source.select();
    } else {
      getSelection().selectAllChildren(source);
    }
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    setTimeout(() => (button.textContent = label), 2000);
  };
}
