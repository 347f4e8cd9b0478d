from whytree.console.pages import Pages

pages = Pages("training")
