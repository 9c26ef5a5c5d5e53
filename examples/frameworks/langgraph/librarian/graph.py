from langchain_core.messages import SystemMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from librarian.tools import find_book

PROMPT = "You are a librarian. Check the catalogue before you say that a book is in."

model = ChatOpenAI(model="gpt-4.1-mini").bind_tools([find_book])


def librarian(state: MessagesState) -> dict:
    return {"messages": [model.invoke([SystemMessage(PROMPT), *state["messages"]])]}


builder = StateGraph(MessagesState)
builder.add_node("librarian", librarian)
builder.add_node("tools", ToolNode([find_book]))
builder.add_edge(START, "librarian")
builder.add_conditional_edges("librarian", tools_condition)
builder.add_edge("tools", "librarian")
graph = builder.compile()
